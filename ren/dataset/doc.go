// Package dataset holds sampled runs of a system, and reads them from text
// tables as people save them.
package dataset
