//go:build !unix

package descriptor

func getLimit() int { return maxLimit }
