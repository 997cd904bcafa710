package mpiagg

// The ranks form a tree in which a rank collects those that follow it, so that
// most connections stay inside a node: 0 has 1 to 31, 32, 64 and so on.
const fanOut = 32

// span returns the number of ranks that a rank's subtree has room for.
func span(rank int) int {
	size := 1
	for size < maxRanks && rank%(size*fanOut) == 0 {
		size *= fanOut
	}
	return size
}

func parent(rank int) int { return rank - rank%(span(rank)*fanOut) }

func children(rank, count int) (ranks []int) {
	for child, end := rank+1, min(rank+span(rank), count); child < end; child += span(child) {
		ranks = append(ranks, child)
	}
	return ranks
}

func depth(rank int) (steps int) {
	for ; rank != 0; rank = parent(rank) {
		steps++
	}
	return steps
}
