package stub

// The hooks on an allocator, each for any function with the same arguments.
// Their word is nonzero to record allocations outside the targets too.
const (
	HookMalloc        Hook = atHookMalloc
	HookCalloc        Hook = atHookCalloc
	HookMemalign      Hook = atHookMemalign
	HookPosixMemalign Hook = atHookPosixMemalign
	HookRealloc       Hook = atHookRealloc
	HookFree          Hook = atHookFree
	HookNew           Hook = atHookNew // an operator new that calls malloc
)

// The kinds of their events, whose words src/heap_layout.h lists.
const (
	HeapAllocated = heapAllocated
	HeapFreed     = heapFreed
	HeapResizing  = heapResizing
	HeapKept      = heapKept
	HeapWaited    = heapWaited
	HeapKindBits  = heapKindBits
)

// Words is how many words the events of all sources take.
func (e *Events) Words() int { return len(e.words) }
