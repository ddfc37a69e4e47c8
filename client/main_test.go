package client_test

import (
	"fmt"
	"os"
	"testing"
)

// The examples need a server, which this package must not import even in its
// tests. test/client starts a fresh one and runs them against it.
func TestMain(m *testing.M) {
	server := os.Getenv("ALLOT_EXAMPLE_SERVER")
	if server == "" {
		fmt.Println("skipping the examples: ALLOT_EXAMPLE_SERVER is not set")
		return
	}
	os.Setenv("NATS_URL", server)
	m.Run()
}
