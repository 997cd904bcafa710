package metrics

import (
	"net"
	"net/netip"
	"os"
	"testing"
)

func TestOwnerOfALoopbackClient(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			listener, err := Listen(address)
			if err != nil {
				t.Skipf("this system lacks that loopback: %v", err)
			}
			defer func() { _ = listener.Close() }()
			conn, err := net.Dial("tcp", listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			client, server := netip.MustParseAddrPort(conn.LocalAddr().String()), listener.Addr().(*net.TCPAddr).AddrPort()
			if uid, found := ownerOf(client, server); !found || uid != os.Geteuid() {
				t.Errorf("got %d, %v", uid, found)
			}
			_ = conn.Close()
			if uid, found := ownerOf(client, server); found || !isOwn(client.Addr()) {
				t.Errorf("a closed socket passes for that of user %d, or of another node", uid)
			}
		})
	}
}
