package proto

// Frame wraps f for a link.
func (f *AuctionFrame) Frame() *Frame { return &Frame{Body: &Frame_Auction{Auction: f}} }
