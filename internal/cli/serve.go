package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent"
	"github.com/allot/allot/internal/journal/lease"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/natsutil"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/internal/timetext"
)

type serveFlags struct {
	conn                   *connection
	options                server.Options
	configPath, accessPath string
	withAgent              bool
	node                   agentFlags
	reloads                *reloader
}

func serveCommand(conn *connection) *cobra.Command {
	s := &serveFlags{conn: conn}
	options := &s.options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the allocator, with a NATS broker of its own",
		Long: `Run the allocator, its queries and a NATS broker in one process, until SIGINT or SIGTERM.

Without the logins of --nats-config, that broker admits only this Unix user and root.
SIGHUP reloads that file's logins and certificates, and so does 'allot login'.
With --server, serve uses an outside broker and starts none. $NATS_URL alone has no such effect.
The config file is sent only if it differs from the last that a server sent, so a
restart never undoes 'allot config apply'.

With --agent the machine is also a node, on which whoever may submit can run commands.
The flags of 'allot agent' then apply. Ctrl-C stops the commands; SIGTERM leaves them for a restart.

Several servers may use one outside broker. One is active, and the others answer
queries and stand by; see 'allot status'.`,
		Example: `  allot serve --agent
  allot serve --config allot.yaml --data /var/lib/allot
  allot serve --nats-config access.conf --listen 0.0.0.0:4222
  allot serve --retain 30d,50GiB --archive /mnt/archive/allot
  allot serve --server nats://a:4222,nats://b:4222,nats://c:4222 --replicas 3 --creds allot.creds`,
		Args: arguments(0, 0),
		RunE: action(s.run),
	}
	cmd.Flags().StringVar(&s.configPath, "config", "", "`FILE` of queues and rules: YAML, or YARN's capacity-scheduler.xml")
	cmd.Flags().StringVar(&options.DataDir, "data", server.DefaultDataDir, "`DIR` for the logs and checkpoints")
	cmd.Flags().StringVar(&s.accessPath, "nats-config", "", "NATS config `FILE` with the embedded broker's users and TLS; see 'allot login'")
	addListenFlags(cmd, options)
	cmd.Flags().BoolVar(&options.Pprof, "pprof", false, "serve Go's profiles at --http, under /debug/pprof/")
	cmd.Flags().IntVar(&options.Replicas, "replicas", 1, "keep the logs on at least `N` servers of the NATS cluster at --server")
	cmd.Flags().StringVar(&options.Name, "name", "", "this server's `NAME` in 'allot status' (default: the machine's)")
	options.Lease = lease.DefaultDuration
	cmd.Flags().Func("lease", fmt.Sprintf("the `DURATION` for which the active server may be silent before a standby takes over (default %v)", options.Lease),
		positiveDuration((*events.Duration)(&options.Lease), timetext.ParseDuration))
	cmd.Flags().Var(&options.Retain, "retain", "trim the logs to an `AGE,SIZE`, such as 30d, 50GiB or 30d,50GiB (default: keep all)")
	cmd.Flags().StringVar(&options.Archive, "archive", "", "first write what --retain trims to this `DIR`, as log files")
	cmd.Flags().BoolVar(&s.withAgent, "agent", false, "also run an agent, with this --name: whoever may submit can run commands here")
	s.node.add(cmd)
	return cmd
}

func (s *serveFlags) run(cmd *cobra.Command, _ []string) (err error) {
	options, conn := s.options, s.conn
	options.Config, err = readOptionalConfig(cmd, s.configPath)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("server") {
		for _, flag := range []string{"listen", "nats-config", "insecure-nats"} {
			if cmd.Flags().Changed(flag) {
				return usagef("--%s is for the embedded broker, and with --server there is none", flag)
			}
		}
		options.Connect, options.Domain = conn.dial, conn.domain
	} else if cmd.Flags().Changed("js-domain") {
		return usagef("--js-domain is for a broker given with --server; the embedded one has no domain")
	}
	if err := checkServeOptions(cmd, options); err != nil {
		return err
	}
	s.reloads = newReloader(s.accessPath, s.checkSenders)
	options.Access, err = readOptionalAccess(cmd, s.accessPath)
	if err != nil {
		return err
	}
	options.Cluster, options.Logger = conn.cluster, newLogger(cmd)
	if !s.withAgent {
		if flag := s.node.firstGiven(); flag != "" {
			return usagef("--%s describes this machine as a node, so it needs --agent", flag)
		}
		return s.serve(cmd, options)
	}
	options.Name, err = nodeName(options.Name)
	if err != nil {
		return err
	}
	logins := options.Access.NamesUsers() || options.Connect != nil && conn.hasLogin()
	if err := s.node.check(options.Name, logins); err != nil {
		return err
	}
	if options.Connect == nil { // an agent on an outside broker asks that for itself
		if err := s.checkSenders(options.Access); err != nil {
			return err
		}
		s.node.options.SendersProven = true
	}
	return s.serve(cmd, options)
}

// checkSenders refuses logins with which one user could have commands run as another.
func (s *serveFlags) checkSenders(logins *broker.Access) error {
	if !s.node.options.RunAsSubmitter {
		return nil
	}
	if err := logins.ProvesSenders(s.conn.cluster); err != nil {
		return usagef("%w; %w", agent.ErrUnprovenSenders, err)
	}
	return nil
}

// maxReplicas is the most that NATS allows.
const maxReplicas = 5

func checkServeOptions(cmd *cobra.Command, options server.Options) error {
	switch {
	case options.Replicas < 1 || options.Replicas > maxReplicas:
		return usagef("--replicas is %d, and must be from 1 to %d", options.Replicas, maxReplicas)
	case options.Replicas > 1 && options.Connect == nil:
		return usagef("--replicas %d takes a NATS cluster, given with --server; the embedded broker is one server", options.Replicas)
	case options.Lease < lease.MinDuration:
		return usagef("--lease is %v, and must be %v or more", options.Lease, lease.MinDuration)
	case cmd.Flags().Changed("archive") && options.Archive == "": // an unset shell variable must not turn archiving off
		return usagef("--archive is empty")
	case options.Archive != "" && options.Retain == retention.Policy{}:
		return usagef("--archive takes what --retain trims, so it needs that too; 'allot export' writes out all of a log")
	case options.Name != "":
		if err := events.CheckName(options.Name); err != nil {
			return usagef("--name: %v", err)
		}
	}
	return nil
}

// hostName may have a port, as in a Host header.
var hostName = regexp.MustCompile(`^[\w.-]+(:\d+)?$`)

func addListenFlags(cmd *cobra.Command, options *server.Options) {
	cmd.Flags().StringVar(&options.Listen, "listen", broker.DefaultAddress, "`HOST:PORT` of the embedded broker; port 0 is any free one")
	cmd.Flags().StringVar(&options.HTTP, "http", server.DefaultHTTP, "`HOST:PORT` of the dashboard, HTTP queries, metrics and health checks")
	cmd.Flags().BoolVar(&options.InsecureNATS, "insecure-nats", false, "admit anyone without a login, and allow --listen beyond loopback: whoever can connect controls the cluster")
	cmd.Flags().BoolVar(&options.InsecureHTTP, "insecure-http", false, "allow --http beyond loopback: whoever can connect reads everything except payloads")
	cmd.Flags().Func("http-host", "host `NAME,...` that HTTP accepts besides localhost and IP addresses, such as a proxy's (repeatable)", func(list string) error {
		for _, name := range splitValues(list) {
			if !hostName.MatchString(name) {
				return errors.New("expected a host's name, such as allot.example.com")
			}
			options.HTTPHosts = append(options.HTTPHosts, name)
		}
		return nil
	})
}

func readOptionalAccess(cmd *cobra.Command, path string) (*broker.Access, error) {
	if !cmd.Flags().Changed("nats-config") {
		return nil, nil
	}
	// An unset shell variable must not turn authentication off.
	if path == "" {
		return nil, usagef("--nats-config is empty")
	}
	return broker.ReadAccess(path)
}

func readOptionalConfig(cmd *cobra.Command, path string) (*events.Config, error) {
	if path == "" {
		return nil, nil
	}
	file, err := readConfig(cmd, path)
	if err != nil {
		return nil, err
	}
	return file.Config, nil
}

// serve runs a server, and optionally an agent. The agent stops first, so that it can still report that its work has stopped.
func (s *serveFlags) serve(cmd *cobra.Command, options server.Options) error {
	signal.Ignore(syscall.SIGHUP) // which keeps it out of the signals that stop the server
	outliveLog()
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	signal.Notify(s.reloads.hangups, syscall.SIGHUP)
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	detachStop := context.AfterFunc(ctx, stopServing)
	running, err := server.Start(serving, options)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	go s.reloads.run(serving, running, options.Logger)
	options.Logger.Info("ready", "cluster", options.Cluster, "nats", natsutil.WithoutLogins(running.ClientURL()), "http", running.HTTPURL())
	if s.withAgent && detachStop() {
		go func() {
			_ = running.Wait() // its error is collected below
			stop()
		}()
		err = unlessInterrupted(ctx, s.node.runWithServer(ctx, running, options, s.conn))
		stopServing()
	}
	if err := cmp.Or(running.Wait(), err); err != nil {
		return err
	}
	options.Logger.Info("stopped")
	return nil
}

// runWithServer runs an agent that connects to the broker in the same way as the server.
func (f *agentFlags) runWithServer(ctx context.Context, running *server.Server, options server.Options, conn *connection) error {
	link := conn.clientOptions(options.Name)
	if embedded := running.Embedded(); embedded != nil {
		link.Server, link.NATS = embedded.InProcess()
	}
	return f.run(ctx, link, filepath.Join(options.DataDir, server.AgentDir, string(options.Cluster)), options.Logger)
}
