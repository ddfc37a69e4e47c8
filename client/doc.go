// Package client talks to an Allot cluster over NATS.
//
// A service calls [Client.Submit] and [Client.Wait], or follows what is
// decided with [Client.Follow]. A machine calls [Client.RunNode]. The queries
// are the methods of [Views], which a Client has too.
//
// # Errors and outages
//
// An input that the allocator rejects, and a query that is refused, give an
// [*events.Error] with a code. A call that the broker's permissions deny fails
// at once, with an error that is [nats.ErrPermissionViolation].
//
// Every call rides out reconnections and restarts of the server. A call that
// ends by itself gives up after [Options.Patience] with an error that is
// [ErrNoServer]; an input that it was sending may still take effect, and is
// safe to send again. Follow, Wait, RunNode and KeepAlive outlast any outage,
// once a server has answered the client.
//
// The client needs no access to the JetStream API. What this package exports
// keeps working in every later release.
package client
