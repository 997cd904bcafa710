// Package relay is how an emulated machine has its compilers run by the host.
package relay

// Method is the remote procedure that takes a Request and gives a Reply.
const Method = "Tools.Run"

// A Request is a command line. Paths mean the same on both machines.
type Request struct {
	Argv   []string
	Dir    string
	Inputs map[string][]byte // files that only the guest may have
	Output string            // the file that it writes, if any
}

// A Reply is what the command did.
type Reply struct {
	Printed []byte
	Output  []byte
}
