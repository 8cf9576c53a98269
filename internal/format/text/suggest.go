package text

// Closest returns the candidate that a word is most likely a typing mistake for,
// or "" if none is close.
func Closest(word string, candidates []string) (closest string) {
	fewest := 1 + min(len(word)/3, 2)
	for _, candidate := range candidates {
		if max(len(word), len(candidate))-min(len(word), len(candidate)) >= fewest {
			continue
		}
		if count := edits(word, candidate); count < fewest {
			closest, fewest = candidate, count
		}
	}
	return closest
}

// edits counts the insertions, deletions, replacements and swaps that turn a into b.
func edits(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1])
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
