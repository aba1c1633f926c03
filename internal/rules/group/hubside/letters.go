package hubside

// Inboxes are at the hubs. What a group has for one is a letter, which a site keeps until the hubs have it.

import (
	"fmt"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

var (
	letters   = kv.Table("group/letter") // at a site: number → Letter
	delivered = kv.Table("group/posted") // at the hubs: site → the number of its last letter
)

// mail delivers a letter, or at a site keeps it.
func (w *Writer) mail(letter *proto.Letter) {
	if place.Self(w.tx) == place.Hubs {
		w.deliver(letter)
		return
	}
	letter.Number = w.unique()
	kv.Save(w.tx, letters.Number(letter.Number), letter)
}

func (w *Writer) deliver(letter *proto.Letter) {
	block := letter.Block
	size := uint64(len(block.Packed))
	if block.Kind != proto.GroupBlock_REFUSED {
		// A notice only tells of what can be looked up, so it is left out if its sender has filled its share.
		inbox := w.provide(group.Inbox(letter.To))
		if err := w.takeShare(inbox, block.Sender, letter.Count, size); err == nil {
			w.append(inbox, block, letter.Count)
		}
		return
	}
	reader := letter.To
	if letter.Heir != "" {
		// Past its share, a revoked sender's messages stay in its own inbox, which it can read if it is enrolled again.
		if err := w.takeShare(w.provide(group.Inbox(letter.Heir)), block.Sender, letter.Count, size); err == nil {
			reader = letter.Heir
			block.Reason = fmt.Sprintf("its sender, %s, was revoked before it reached the hubs", block.Sender)
		}
	}
	w.append(w.provide(group.Inbox(reader)), block, letter.Count)
}

// Letters returns about a page of a site's oldest letters.
func Letters(r kv.Reader) (page []*proto.Letter) {
	cost := 0
	for letter := range kv.Records[proto.Letter](r, letters, letters.End()) {
		page = append(page, letter)
		cost += group.Cost(letter.Block)
		if cost >= group.PageBytes {
			break
		}
	}
	return page
}

// Posted forgets the letters that the hubs have.
func (w *Writer) Posted(last uint64) { kv.Erase(w.tx, letters, letters.Number(last+1)) }

// Deliver puts those of a site's letters that are new in their inboxes.
func (w *Writer) Deliver(from *proto.Letters) {
	last := delivered.Text(from.Site)
	for _, letter := range from.Letters {
		if letter.Number <= kv.Number(w.tx, last) {
			continue
		}
		kv.SetNumber(w.tx, last, letter.Number)
		if group.CheckLetter(letter) == nil {
			w.deliver(letter)
		}
	}
}
