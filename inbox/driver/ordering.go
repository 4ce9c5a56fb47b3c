package driver

// PendingDelivery identifies a pending delivery of one destination.
type PendingDelivery struct {
	Event EventID
	// OrderingKeyHash is zero for a delivery without an ordering key.
	OrderingKeyHash int64
	// PayloadSize is in bytes. ChangeOrderingKeys ignores it.
	PayloadSize int64
}
