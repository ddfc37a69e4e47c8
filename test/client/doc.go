// Package clienttest tests the client, and the API that it talks to, against a
// real server. The tests are here so that the client depends on no part of the server.
package clienttest
