// stopper COMMAND... stops and resumes the command's main thread far more often than peak ever does.
package main

import (
	"log"
	"math/rand"
	"os"
	"runtime"
	"time"

	"github.com/peak-profiler/peak/tracer"
)

func main() {
	runtime.LockOSThread()
	t := tracer.New()
	program, err := t.Launch(tracer.Command{Args: os.Args[1:], Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	for next := time.Now(); ; {
		event, ok := t.Poll()
		switch {
		case ok && event.Kind == tracer.Gone && event.Thread == program:
			os.Exit(event.Status.ExitStatus())
		case ok && event.Kind == tracer.Interrupted:
			log.Print("in doubt about a call")
		case ok:
			event.Thread.Resume()
		case time.Now().After(next):
			t.Stop([]*tracer.Thread{program}, time.Second)
			program.Resume()
			next = time.Now().Add(time.Duration(rand.Intn(200_000)))
		}
	}
}
