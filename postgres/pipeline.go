package postgres

// maxPipelineBytes is about the size of a socket's send buffer, so that a process cannot be paused
// halfway through sending a pipeline.
//
// The server's idle transaction timeout runs only until the first message of a pipeline is complete. A
// client that stopped later would keep its locks indefinitely, so a transaction that holds locks sends
// any larger statement as a first message.
const maxPipelineBytes = 40 << 10

// nextPipelineLength returns how many of the queued statements to send together.
func (c *conn) nextPipelineLength() int {
	for i, size := 0, 0; c.holdsLocks && i < len(c.queued); i++ {
		if c.session.prepared == nil { // The text is sent each time.
			size += len(c.queued[i].query)
		}
		if size += c.queued[i].estimateBytes(); size > maxPipelineBytes {
			return max(i, 1)
		}
	}
	return len(c.queued)
}

func (s statement) estimateBytes() (bytes int) {
	for _, arg := range s.args {
		bytes += estimateArgBytes(arg)
	}
	return bytes
}
