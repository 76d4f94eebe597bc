// Package problemfile reads and writes conic problems by file name: .dat-s is
// sparse SDPA, .dat is dense SDPA, and .mps and .qps are MPS, in either letter
// case and with or without .gz. Every error begins with the file's path.
package problemfile
