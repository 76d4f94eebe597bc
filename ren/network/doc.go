// Package network holds the networks that are verified but not trained here:
// feedforward networks and self-attention layers.
package network
