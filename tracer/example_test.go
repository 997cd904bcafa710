package tracer_test

import (
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/peak-profiler/peak/tracer"
)

// This follows a shell, has it make a system call, and spares it a signal.
func Example() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGCHLD)
	defer signal.Stop(changes)

	t := tracer.New()
	shell, err := t.Launch(tracer.Command{Args: []string{"sh", "-c", "kill -TERM $$; exit $(($(umask)))"}, Env: os.Environ()})
	if err != nil {
		log.Panic(err)
	}
	for {
		event, ok := t.Poll()
		switch {
		case !ok:
			<-changes
			continue
		case event.Kind == tracer.Executed:
			err := event.Thread.Borrow(func(call tracer.Caller) error {
				_, err := call(syscall.SYS_UMASK, 7)
				return err
			})
			fmt.Println("set the umask; error:", err)
		case event.Kind == tracer.Signaled && event.Signal == syscall.SIGTERM:
			fmt.Println("dropped a signal:", event.Signal)
			event.Thread.DropSignal()
		case event.Kind == tracer.Gone && event.Thread == shell:
			fmt.Println("exit status:", event.Status.ExitStatus())
			return
		}
		event.Thread.Resume()
	}
	// Output:
	// set the umask; error: <nil>
	// dropped a signal: terminated
	// exit status: 7
}
