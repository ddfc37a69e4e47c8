package cli

import (
	"net"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/cli/demo"
	"github.com/allot/allot/internal/server"
)

func demoCommand(conn *connection) *cobra.Command {
	var options server.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a made-up cluster, with work that comes and goes",
		Long: `Run a server on a scratch folder, with made-up nodes and teams, and show what it decides.
It prints commands to try from another terminal. Ctrl-C stops it and removes the folder.
If a default port is taken, it uses a free one.`,
		Example: "  allot demo",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("server") {
				return usagef("the demo runs a broker of its own; say where with --listen")
			}
			for flag, address := range map[string]*string{"listen": &options.Listen, "http": &options.HTTP} {
				if !cmd.Flags().Changed(flag) {
					*address = freeOrAnyPort(*address)
				}
			}
			signal.Ignore(syscall.SIGPIPE) // so that a closed pipe is an error, and the folder is still removed
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			options.Cluster = conn.cluster
			return unlessInterrupted(ctx, demo.Run(ctx, options, cmd.OutOrStdout(), func(url string) string {
				conn.server = url
				return conn.invocation()
			}))
		}),
	}
	addListenFlags(cmd, &options)
	return cmd
}

// freeOrAnyPort returns the address if nothing listens there, and otherwise port 0 of its host.
func freeOrAnyPort(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		host, _, _ := net.SplitHostPort(address)
		return net.JoinHostPort(host, "0")
	}
	listener.Close()
	return address
}
