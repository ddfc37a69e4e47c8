// Package events is Allot's wire contract: the inputs that nodes and users
// send, the decisions that come back, the configuration, the views, and the
// subjects that they travel on.
//
// Bodies are MessagePack maps, and an input may be JSON instead. Inputs are decoded strictly, because the log keeps
// them and every replay must read them alike. Whatever the bytes, [Message.Decode] gives either a valid [Body] or an
// [*Error]. Decisions and views are decoded leniently, so that a program keeps working when a later release adds a key.
//
// What this package exports keeps working in every later release.
package events
