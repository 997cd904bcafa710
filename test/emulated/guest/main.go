// Command guest runs in the emulated machine. Under a compiler's name it has the host
// run that compiler. Under its own name it carries those requests over a serial port.
package main

import (
	"log"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"strings"

	"github.com/peak-profiler/peak/test/emulated/relay"
)

const socket = "/run/tools"

func main() {
	log.SetFlags(0)
	run := ask
	if filepath.Base(os.Args[0]) == "guest" {
		run = serve
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// Tools passes requests on, as the port can be opened only once.
type Tools struct{ host *rpc.Client }

// Run is relay.Method.
func (t Tools) Run(request relay.Request, reply *relay.Reply) error {
	return t.host.Call(relay.Method, request, reply)
}

func serve() error {
	port, err := os.OpenFile(os.Args[1], os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := rpc.Register(Tools{rpc.NewClient(port)}); err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err == nil {
		rpc.Accept(listener)
	}
	return err
}

func ask() error {
	dir, _ := os.Getwd()
	request := relay.Request{Argv: append([]string{filepath.Base(os.Args[0])}, os.Args[1:]...), Dir: dir, Inputs: map[string][]byte{}}
	for i, argument := range os.Args[1:] {
		if os.Args[i] == "-o" {
			request.Output = argument
		} else if strings.HasPrefix(argument, os.TempDir()) {
			if data, err := os.ReadFile(argument); err == nil {
				request.Inputs[argument] = data
			}
		}
	}
	host, err := rpc.Dial("unix", socket)
	if err != nil {
		return err
	}
	var reply relay.Reply
	if err := host.Call(relay.Method, request, &reply); err != nil {
		return err
	}
	if _, err := os.Stdout.Write(reply.Printed); err != nil || request.Output == "" {
		return err
	}
	return os.WriteFile(request.Output, reply.Output, 0o755)
}
