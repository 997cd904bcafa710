package output

import "time"

// AwaitCheckpoint returns when the latest checkpoint is written, or after limit.
func (o *Output) AwaitCheckpoint(limit time.Duration) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		o.mu.Lock()
		writing := o.writing
		o.mu.Unlock()
		if !writing {
			return
		}
	}
}
