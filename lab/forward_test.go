package lab

import (
	"io"
	"net"
	"strings"
	"testing"
)

// The API server's certificate has the first two of these.
const firstAddress, secondAddress, uncertifiedAddress = "10.30.0.1:6443", "10.30.0.2:6443", "10.30.0.3:6443"

// addAddress gives the lab's loopback another address until the test ends.
func addAddress(t testing.TB, address string) {
	t.Helper()
	sh(t, "", "ip address add "+address+"/32 dev lo")
	t.Cleanup(func() { cleanUp(t, "ip address delete "+address+"/32 dev lo") })
}

// forward leads an address to the API server, until the listener is closed.
func (c *cluster) forward(address string) net.Listener {
	return c.forwardTo(address, strings.TrimPrefix(c.config.Host, "https://"))
}

func (c *cluster) forwardTo(address, target string) net.Listener {
	host, _, _ := net.SplitHostPort(address)
	addAddress(c.t, host)
	listener := must(new(net.ListenConfig).Listen(c.t.Context(), "tcp", address))(c.t)
	c.t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pipe(server, client)
			go pipe(client, server)
		}
	}()
	return listener
}

func kubeconfigFor(t *testing.T, address string) string {
	t.Helper()
	return strings.Replace(sh(t, "", "kubectl config view --flatten"), "127.0.0.1:6443", address, 1)
}
