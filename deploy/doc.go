// Package deploy has no code. Its tests run and validate the files beside it.
// It is no promise to other programs.
package deploy
