// Package client talks to an Allot cluster over NATS.
//
// A service calls [Client.Submit] and [Client.Wait], or follows what is
// decided with [Client.Follow]. A machine calls [Client.RunNode]. The queries
// are the methods of [Views], which a Client has too.
//
// # Errors and outages
//
// A rejected input or a refused query gives an [*events.Error] with a code. A call that the
// broker's permissions deny fails at once, with an error that wraps [nats.ErrPermissionViolation].
//
// Every call retries through reconnections and restarts of the server. Most calls give up after [Options.Patience], with an error
// that wraps [ErrNoServer]. An input that such a call was sending may still take effect, and is safe to send again. Follow, Wait,
// RunNode and KeepAlive retry through an outage of any length, provided that a server has answered the client before.
//
// The client needs no access to the JetStream API. What this package exports
// keeps working in every later release.
package client
