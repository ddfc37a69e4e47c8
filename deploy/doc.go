// Package deploy has no code. Its tests run and validate the files beside it.
package deploy
