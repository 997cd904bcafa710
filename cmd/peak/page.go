package main

import (
	"errors"
	"os"

	"golang.org/x/term"
)

// refuseTerminal spares a user who forgot to redirect a page megabytes of base64.
func refuseTerminal() error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("--format html writes a page to stdout, which is a terminal; add > report.html and open that in a browser")
	}
	return nil
}
