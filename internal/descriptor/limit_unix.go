//go:build unix

package descriptor

import "syscall"

func getLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxLimit
	}
	return int(min(limit.Cur, maxLimit))
}
