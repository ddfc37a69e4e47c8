package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/allot/allot/events"
)

// A server's minimum requirements of a broker.
const (
	// Atomic batches came with this version, and this level of the JetStream API.
	minVersion, minAPILevel = "2.12", 2
	// The largest decision holds a config of 960 KiB.
	minPayload = 1_000_000
	// A decision's subject may hold the names of a cluster, a user and a node.
	minControlLine = 1024
	// Each reader and each query of the decisions has a subscription, and each reader a consumer.
	minSubscriptions, minConsumers = 64, 8
	// The two logs, the object store and two buckets.
	streamCount = 5
)

// CheckBroker returns an error that names each setting of the broker that a server cannot work with.
// It changes nothing, but a failed check may close the connection.
func CheckBroker(ctx context.Context, conn *nats.Conn, cluster events.Cluster, replicas int, domain Domain) error {
	_, err := open(ctx, conn, cluster, domain, func(j *Journal, ctx context.Context) error {
		found := j.serverProblems()
		account, err := j.accountProblems(ctx, replicas)
		if err == nil {
			found = append(found, account...)
			err = j.probeLimits(ctx, &found)
		}
		if len(found) > 0 {
			return fmt.Errorf("%w of the broker: %s", ErrSettings, strings.Join(found, "; "))
		}
		if err != nil {
			return err
		}
		return j.CheckDuplicateLog(ctx)
	})
	return err
}

// serverProblems checks what the NATS server announced when the connection was made.
func (j *Journal) serverProblems() (p problems) {
	conn := j.js.Conn()
	version := conn.ConnectedServerVersion()
	p.add(version != "" && !j.viaLeafNode() && semver.Compare(semver.MajorMinor("v"+version), "v"+minVersion) < 0,
		"its version is %s, and must be %s or later", version, minVersion)
	p.add(!conn.HeadersSupported(), "it has no_header_support, and decisions have headers")
	p.add(conn.MaxPayload() < minPayload, "its max_payload is %d bytes, which not every decision fits, and must be 1MB or more", conn.MaxPayload())
	return p
}

func (j *Journal) accountProblems(ctx context.Context, replicas int) (p problems, err error) {
	// This call comes first because it is retried if a NATS server dies.
	_, err = j.streamByName(ctx, j.name(InputLog))
	fresh := errors.Is(err, ErrNoCluster)
	if err != nil && !fresh {
		return nil, withSettingHint(err)
	}
	account, err := j.js.AccountInfo(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for the account's limits: %w", err)
	}
	tier, tiered := account.Tiers[fmt.Sprint("R", max(replicas, 1))]
	if !tiered {
		tier = account.Tier
	}
	limits := tier.Limits
	p.add(account.API.Level < minAPILevel, "its JetStream has API level %d, and its version must be %s or later", account.API.Level, minVersion)
	p.add(limits.MaxConsumers > 0 && limits.MaxConsumers < minConsumers,
		"the account's max_consumers is %d, and must be %d or more", limits.MaxConsumers, minConsumers)
	p.add(fresh && limits.MaxBytesRequired, "the account has max_bytes_required, and a decision log that is full would stop the cluster")
	p.add(fresh && limits.MaxStreams > 0 && limits.MaxStreams < tier.Streams+streamCount && !j.partlyMade(ctx),
		"the account's max_streams is %d, and must be %d or more", limits.MaxStreams, tier.Streams+streamCount)
	return p, nil
}

// partlyMade reports whether another server has begun creating the streams, which then already count against the account's limit.
func (j *Journal) partlyMade(ctx context.Context) bool {
	_, err := j.lookUpStream(ctx, j.name(InputLog))
	return err == nil
}

// probeLimits tests the limits that a broker reveals only when they are exceeded.
func (j *Journal) probeLimits(ctx context.Context, p *problems) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn := j.js.Conn()
	for range minSubscriptions {
		sub, err := conn.SubscribeSync(conn.NewInbox())
		if err != nil {
			return err
		}
		defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is closed
	}
	err := conn.FlushWithContext(ctx)
	p.add(errors.Is(conn.LastError(), nats.ErrMaxSubscriptionsExceeded), "its max_subscriptions must be %d or more", minSubscriptions)
	if err != nil {
		return err
	}
	subject := string(j.cluster) + ".probe."
	if err := conn.Publish(subject+strings.Repeat("x", minControlLine-len(subject+" 0\r\n")), nil); err != nil {
		return err
	}
	err = conn.FlushWithContext(ctx)
	p.add(strings.Contains(fmt.Sprint(conn.LastError()), "control line"), "its max_control_line must be %d or more", minControlLine)
	return err
}

// refusingSettings names the setting to look at, for each refusal whose own message does not.
var refusingSettings = map[jetstream.ErrorCode]string{
	jetstream.JSErrCodeJetStreamNotEnabled:           "the broker's jetstream or, on a leaf node, --js-domain",
	jetstream.JSErrCodeJetStreamNotEnabledForAccount: "the account's jetstream",

	accountExhausted:    "the account's max_file",
	tooManyConsumers:    "max_consumers of the stream and the account, and the broker's default_max_consumers",
	tooManyStreams:      "the account's max_streams",
	insufficientStorage: "the broker's max_file_store and the account's max_file",
	maxBytesRequired:    "the account's max_bytes_required",
}

func withSettingHint(err error) error {
	switch refusal, ok := errors.AsType[*jetstream.APIError](err); {
	case !ok:
	case strings.Contains(refusal.Description, "duplicates window"): // it has no error code of its own
		return fmt.Errorf("%w of the broker: its duplicate_window must be %v or more, or NATS can make no stream", ErrSettings, minDuplicateWindow)
	case refusingSettings[refusal.ErrorCode] != "":
		return fmt.Errorf("%w; see %s", err, refusingSettings[refusal.ErrorCode])
	}
	return err
}
