package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent"
	"github.com/allot/allot/internal/natsutil"
)

// agentFlags are the flags shared by 'agent' and 'serve --agent'.
type agentFlags struct {
	options agent.Options
	set     *pflag.FlagSet
}

func agentCommand(conn *connection) *cobra.Command {
	var flags agentFlags
	var name, dataDir string
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Make this machine a node that runs commands",
		Long: `Make this machine a node that runs commands.

Ctrl-C stops the agent for good: its work gets SIGTERM and its grace, and a second Ctrl-C kills it.
After SIGTERM or a crash the work goes on, and the next agent takes it over. Work is killed
if none has come within the cluster's node_timeout.

Whoever may submit to the cluster can run commands here as the agent's user, or as --run-as.
On a cluster with logins, an agent that runs as root requires that or --run-as-submitter.
The agent detects the machine's cpu, memory, GPUs and address; flags override them.`,
		Example: `  allot agent
  allot agent --server nats://head:4222 --name gpu1 --memory 200Gi --attribute rack=r2
  allot agent --run-as nobody   # as root
  allot agent --run-as-submitter --health-check /etc/allot/check.sh`,
		Args: arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) (err error) {
			// A node's login has the node's name.
			if conn.password != "" && conn.userGiven {
				name = cmp.Or(name, conn.user)
			} else {
				name, err = nodeName(name)
				if err != nil {
					return err
				}
				conn.user = name
			}
			if err := flags.check(name, conn.hasLogin()); err != nil {
				return err
			}
			if dataDir == "" {
				dataDir, flags.options.OtherDataDirs = defaultAgentDirs(conn, name)
			}
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return unlessInterrupted(ctx, flags.run(ctx, conn.clientOptions(name), dataDir, newLogger(cmd)))
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().Func("name", "the node's unique `NAME` (default: --user if it has a password, and otherwise the host's name)", func(given string) error {
		name, conn.node = given, given
		return events.CheckName(name)
	})
	cmd.Flags().StringVar(&dataDir, "data", "", "`DIR` for the commands' output and records (default: a folder under ~/.local/state/allot)")
	flags.add(cmd)
	return cmd
}

func (f *agentFlags) add(cmd *cobra.Command) {
	o := &f.options
	o.Resources, o.Attributes, o.Output = events.Resources{}, events.Map[events.Values]{}, agent.DefaultOutput
	f.set = pflag.NewFlagSet("agent", pflag.ContinueOnError)
	f.set.SortFlags = false
	resources := resourceFlags(o.Resources)
	f.set.Func("cpu", "`CORES` that the node offers (default: all)", resources.named(events.CPU))
	f.set.Func("memory", "`SIZE` of memory that it offers, such as 60Gi (default: all)", resources.named(events.Memory))
	f.set.Func("gpu", "`DEVICES` that it offers (default: those that nvidia-smi lists)", resources.named(events.GPU))
	f.set.Func("disk", "`SIZE` of disk that it offers (default: none)", resources.named(events.Disk))
	f.set.Func("resource", "`NAME=AMOUNT` of any resource that it offers (repeatable)", resources.pair)
	f.set.Func("attribute", "`NAME=A,B` for constraints to match, such as rack=r2 (repeatable)", attributeFlag(o.Attributes))
	f.set.Func("address", "`HOST` at which the rest of a gang reaches the node (default: detected)", func(host string) error {
		return attributeFlag(o.Attributes)(events.AddressAttribute + "=" + host)
	})
	f.set.StringVar(&o.Partition, "partition", "", "`NAME` of the node's partition")
	f.set.Func("run-as", "`USER` that a root agent runs commands as; required of root on a cluster with logins (default: the agent's own)", func(user string) error {
		o.RunAs, o.RunAsSubmitter = user, false
		if user == "" { // an unset shell variable must not leave commands running as root
			return errors.New("it is empty")
		}
		return nil
	})
	f.set.BoolVar(&o.RunAsSubmitter, "run-as-submitter", false, "run each command as the Unix user who has its owner's name, in place of an earlier --run-as; needs root, and logins")
	f.set.StringVar(&o.HealthCheck, "health-check", "", "shell `COMMAND` that is run again and again; while it fails, the node takes no new work")
	f.set.StringVar(&o.Cgroup, "cgroup", "", "`DIR` of a cgroup that systemd has delegated, in which to limit commands (default: the agent's own, if that is)")
	f.set.Func("max-output", "keep the latest `SIZE` of each allocation's output (default 64Mi)", sizeFlag(&o.Output.Each))
	f.set.Func("keep-output", "keep at most this `SIZE` of output in all from ended allocations (default 1Gi)", sizeFlag(&o.Output.Ended))
	cmd.Flags().AddFlagSet(f.set)
}

func attributeFlag(attributes events.Map[events.Values]) func(string) error {
	return func(pair string) error {
		name, list, _ := strings.Cut(pair, "=")
		name, values := strings.TrimSpace(name), splitValues(list)
		if name == "" || slices.Contains(values, "") {
			return errors.New("expected NAME=VALUE, such as rack=r2")
		}
		attributes[name] = append(attributes[name], values...)
		return nil
	}
}

func sizeFlag(size *int64) func(string) error {
	return func(amount string) error {
		bytes, err := events.ParseQuantity(events.Disk, amount)
		*size = int64(bytes)
		if err == nil && bytes < events.MiB {
			return errors.New("it must be 1Mi or more")
		}
		return err
	}
}

// check refuses, as bad usage, a node that the allocator would reject, and an agent that would give root to everyone who has a login.
func (f *agentFlags) check(name string, logins bool) error {
	o := f.options
	description := &events.Heartbeat{Resources: events.Resources{events.CPU: events.Unit}, Partition: o.Partition, Attributes: o.Attributes}
	maps.Copy(description.Resources, o.Resources)
	heartbeat := events.Message{Subject: events.DefaultCluster.InputSubject(events.InputHeartbeat, name), Data: events.Encode(description)}
	switch refusal, bad := heartbeat.Decode().Body.(*events.Error); {
	case bad:
		return usagef("the node: %w", refusal)
	case slices.Contains(strings.Split(name, "."), ""):
		return usagef("the node's name %q cannot end a NATS subject: a dot must stand between two other characters", name)

	case o.RunAsSubmitter && !logins:
		return usageError{agent.ErrUnprovenSenders}
	case logins && !o.RunAsSubmitter && o.RunAs == "" && os.Geteuid() == 0:
		return usageError{agent.ErrRootWithLogins}
	}
	return nil
}

// firstGiven returns the name of the first agent flag that was given, or "".
func (f *agentFlags) firstGiven() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

func (f *agentFlags) run(ctx context.Context, link client.Options, dataDir string, logger *slog.Logger) error {
	options := f.options
	options.Client, options.DataDir, options.Logger = link, dataDir, logger
	// Work is left running at SIGTERM, which a service manager sends for a restart, and when the agent's own server fails.
	options.ForGood = func() bool { return interruptedBy(ctx, os.Interrupt) || interruptedBy(ctx, syscall.SIGHUP) }
	hurry, stop := untilSecondInterrupt()
	defer stop()
	options.Hurry = hurry
	outliveLog()
	// A terminal that closes sends SIGHUP twice, which must not kill an agent that is stopping its work.
	survived := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(survived, syscall.SIGHUP)
	}
	defer signal.Stop(survived)
	err := agent.Run(ctx, options)
	if errors.Is(err, agent.ErrRootWithLogins) || errors.Is(err, agent.ErrUnprovenSenders) {
		return usagef("%w", err)
	}
	return err
}

// untilSecondInterrupt returns a channel that is closed at the second SIGINT.
func untilSecondInterrupt() (second <-chan struct{}, stop func()) {
	interrupts, twice := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		<-interrupts
		close(twice)
	}()
	return twice, func() {
		signal.Stop(interrupts)
		close(interrupts)
	}
}

// keeperCommand is the process that an agent starts to keep its commands.
func keeperCommand() *cobra.Command {
	return &cobra.Command{
		Use: "keeper", Hidden: true, Args: arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error { return agent.Keep(cmd.InOrStdin(), newLogger(cmd)) }),
	}
}

func nodeName(given string) (string, error) {
	host, _ := os.Hostname()
	name := cmp.Or(given, host)
	if err := events.CheckName(name); err != nil {
		return "", usagef("the machine's name cannot be a node's; give one with --name: %w", err)
	}
	return name, nil
}

// defaultAgentDirs returns a folder that differs for each node of each cluster, since one machine may run several agents.
// It also returns those that the node has had under other addresses, which may be other ways to write this one.
func defaultAgentDirs(conn *connection, name string) (own string, others []string) {
	state := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); state == "" && err == nil {
		state = filepath.Join(home, ".local", "state")
	}
	server := sha256.Sum256([]byte(natsutil.WithoutLogins(conn.server)))
	others, _ = filepath.Glob(filepath.Join(state, "allot", string(conn.cluster)+"-*", name))
	return filepath.Join(state, "allot", fmt.Sprintf("%s-%x", conn.cluster, server[:4]), name), others
}
