package metrics

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

// Connections of guests, who see only their own. The rest are kept for the site's scrapes.
const (
	maxGuestConnections = maxConnections / 2
	maxUserConnections  = 4
)

// A visitor is who is at the other end of a connection.
type visitor struct {
	uid     int // -1 if it is no user of this node
	seesAll bool
}

type visitorKey struct{}

// A door finds out who connects before a request is waited for, since that may never come.
type door struct {
	readers []int

	mu     sync.Mutex
	guests map[net.Conn]int // their uids
}

func (d *door) enter(ctx context.Context, conn net.Conn) context.Context {
	client := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	var who visitor
	if uid, local := ownerOf(client, conn.LocalAddr().(*net.TCPAddr).AddrPort()); local {
		who = visitor{uid, slices.Contains(d.readers, uid)}
	} else {
		who = visitor{-1, !isOwn(client.Addr())}
	}
	if !who.seesAll && !d.admit(conn, who.uid) {
		_ = conn.Close()
	}
	return context.WithValue(ctx, visitorKey{}, who)
}

func (d *door) admit(conn net.Conn, uid int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	own := 0
	for _, guest := range d.guests {
		if guest == uid {
			own++
		}
	}
	if own >= maxUserConnections || len(d.guests) >= maxGuestConnections {
		return false
	}
	d.guests[conn] = uid
	return true
}

func (d *door) follow(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.guests, conn)
	}
}
