// Package files reads and writes the files that users hand to reins.
//
// Every error begins with the path of the file, so callers return it as it is.
// Documents are described by structs with json tags, whether they are written
// as JSON or as YAML.
package files
