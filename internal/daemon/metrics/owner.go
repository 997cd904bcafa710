package metrics

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// ownerOf returns the user whose socket, on this node, is connected from client to server.
func ownerOf(client, server netip.AddrPort) (uid int, found bool) {
	const established = "01" // a closed socket is listed as root's
	for table, form := range map[string]func(netip.Addr) netip.Addr{
		"/proc/net/tcp":  netip.Addr.Unmap,
		"/proc/net/tcp6": func(a netip.Addr) netip.Addr { return netip.AddrFrom16(a.As16()) },
	} {
		text, _ := os.ReadFile(table)
		entry := fmt.Sprintf(" %s %s %s ", listed(form(client.Addr()), client.Port()), listed(form(server.Addr()), server.Port()), established)
		_, rest, _ := strings.Cut(string(text), entry)
		line, _, _ := strings.Cut(rest, "\n")
		if fields := strings.Fields(line); len(fields) > 5 && fields[5] != "0" { // with no inode it has no owner
			uid, err := strconv.Atoi(fields[3])
			return uid, err == nil
		}
	}
	return 0, false
}

// listed spells an address as the kernel's tables do.
func listed(address netip.Addr, port uint16) (text string) {
	for word := range slices.Chunk(address.AsSlice(), 4) {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, port)
}

// isOwn tells whether an address is this node's, and errs towards yes.
func isOwn(address netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err != nil || !address.IsValid() || address.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
