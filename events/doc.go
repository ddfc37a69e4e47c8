// Package events is Allot's wire contract: the inputs that nodes and users
// send, the decisions that come back, the configuration, the views, and the
// subjects that they travel on.
//
// Bodies are MessagePack maps, and an input may be JSON instead. Inputs are
// read strictly, because they are logged and then read for ever: whatever the
// bytes, [Message.Decode] returns either a valid [Body] or an [*Error].
// Decisions and views are read leniently, so that a program keeps working when
// a later release adds a key.
//
// What this package exports keeps working in every later release.
package events
