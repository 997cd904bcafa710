package heap

// A block is a live allocation. Address 0 marks a free entry.
type block struct {
	address uint64
	packed  uint64 // its size, and its site's number
}

const (
	siteBits = 18
	maxSize  = 1<<(64-max(siteBits, kindBits)) - 1
)

func (b block) size() uint64 { return b.packed >> siteBits }
func (b block) site() uint32 { return uint32(b.packed & (1<<siteBits - 1)) }

// blocks is a hash table with linear probing. Unlike a map it shrinks, and
// finds and removes in one search, which is what nearly every free needs.
type blocks struct {
	entries []block
	shift   uint
	count   int
}

const (
	leastBits = 8
	// Up to this many entries it is kept sparse, so that hardly a search takes a second step.
	small = 1 << 16
)

func newBlocks() blocks { return blocks{entries: make([]block, 1<<leastBits), shift: 64 - leastBits} }

func (t *blocks) home(address uint64) int { return int(address * 0x9e3779b97f4a7c15 >> (t.shift & 63)) }

// find returns the entry that holds an address, or else is to.
func (t *blocks) find(address uint64) int {
	i := t.home(address)
	for t.entries[i].address != 0 && t.entries[i].address != address {
		i = (i + 1) & (len(t.entries) - 1)
	}
	return i
}

// put returns the block that had the address before, if any.
func (t *blocks) put(b block) (old block) {
	entry := &t.entries[t.find(b.address)]
	if old, *entry = *entry, b; old.address == 0 {
		if t.count++; t.count > len(t.entries)/4*3 || t.count > len(t.entries)/8 && len(t.entries) < small {
			t.resize(t.shift - 1)
		}
	}
	return old
}

// remove returns the block at an address, if any.
func (t *blocks) remove(address uint64) block {
	gap, mask := t.find(address), len(t.entries)-1
	found := t.entries[gap]
	if found.address == 0 {
		return found
	}
	for i := (gap + 1) & mask; t.entries[i].address != 0; i = (i + 1) & mask {
		if (i-t.home(t.entries[i].address))&mask >= (i-gap)&mask {
			t.entries[gap], gap = t.entries[i], i
		}
	}
	t.entries[gap] = block{}
	if t.count--; t.count < len(t.entries)/16 && len(t.entries) > small {
		t.resize(t.shift + 1)
	}
	return found
}

func (t *blocks) resize(shift uint) {
	old := t.entries
	t.entries, t.shift = make([]block, 1<<(64-shift)), shift
	for _, b := range old {
		if b.address != 0 {
			t.entries[t.find(b.address)] = b
		}
	}
}
