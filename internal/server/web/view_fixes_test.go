package web

import "testing"

func TestTheServerThatCommandsName(t *testing.T) {
	for _, c := range []struct{ broker, host, want string }{
		{"nats://127.0.0.1:4222", "localhost:8080", "nats://127.0.0.1:4222"},
		{"nats://0.0.0.0:4222", "head.example:8080", "nats://head.example:4222"},
		{"tls://[::]:4222", "[2001:db8::1]:8080", "tls://[2001:db8::1]:4222"},
		{"nats://0.0.0.0:4222", "head.example", "nats://head.example:4222"},
		{"nats://server:xxxxx@broker.example:4222", "head.example", "nats://broker.example:4222"},
		{"nats://a.example,nats://b.example", "head.example", "nats://a.example,nats://b.example"},
	} {
		if got := serverForCommands(c.broker, c.host); got != c.want {
			t.Errorf("%s, seen from %s, is %s; want %s", c.broker, c.host, got, c.want)
		}
	}
}
