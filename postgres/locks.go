package postgres

import (
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// orderingLockCount bounds the entries that ordering keys use in the server's lock table.
const orderingLockCount = 1024

// lockOrderingKeys queues the advisory locks of orderingKeys.
func (c *conn) lockOrderingKeys(orderingKeys []sqlstore.OrderingKey) {
	keys := make([]int64, len(orderingKeys))
	for i, orderingKey := range orderingKeys {
		sum := crc32.ChecksumIEEE(strconv.AppendInt([]byte(orderingKey.Destination), orderingKey.Hash, 16))
		keys[i] = c.schema.getLockKey(lockOrderingKey, sum%orderingLockCount)
	}
	c.queueAdvisoryLocks(keys)
}

// queueAdvisoryLocks queues advisory locks, in the one order that all instances use.
func (c *conn) queueAdvisoryLocks(keys []int64) {
	if len(keys) > 0 {
		slices.Sort(keys)
		c.queueExec(`SELECT count(pg_advisory_xact_lock(key)) FROM unnest($1) AS key`, slices.Compact(keys))
	}
}

// Advisory lock classes. A transaction acquires its locks in this order.
const (
	lockMigration = iota
	lockOrderingKey
	lockDestination
)

// getLockKey returns the key of an advisory lock, which other schemas do not share.
func (s schema) getLockKey(class int64, n uint32) int64 {
	return int64(crc32.ChecksumIEEE([]byte("hookwell "+s)))<<31 | class<<29 | int64(n%(1<<29))
}
