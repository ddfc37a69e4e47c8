//go:build !linux

package agent

import (
	"context"
	"errors"
)

// Run fails: the agent relies on Linux to leave no process behind.
func Run(context.Context, Options) error { return errors.New("the agent runs only on Linux") }
