package hubside

import (
	"cmp"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// retainedPageBytes is the encoded size at which a page takes no more retained messages.
const retainedPageBytes = 512 << 10

// retainedTopic is a topic, and the entry that is retained for it.
type retainedTopic struct {
	name string
	seq  uint64
}

// Retained returns a page of a group's retained messages. Every member may read them, even those from before it joined.
// It leaves out those that have expired by now.
func Retained(r kv.Reader, q *proto.GroupRetainedQuery, now int64) (*proto.GroupRetainedPage, error) {
	c := q.GetCursor()
	ref := group.RefOf(c)
	if ref.BuiltIn() {
		return nil, fault.Invalid.Errorf("%v retains no messages", ref)
	}
	g, err := findFor(r, c.GetReader(), ref, c.GetIncarnation())
	if err == nil {
		err = g.checkMember(r, c.Reader)
	}
	if err != nil {
		return nil, err
	}
	page := new(proto.GroupRetainedPage)
	q = proto.Clone(q) // which becomes the query for the next page
	if q.Opening {
		page.Start, err = Open(r, c)
		if err != nil {
			return nil, err
		}
		q.Opening = false
		q.Cursor.Incarnation = g.Incarnation
		q.Cursor.Next = 1
		q.Last = max(page.Start.Next, g.First) - 1 // the read will not come upon what is trimmed either
	}

	readable := group.Readable(identity.Find(r, c.Reader), ref)
	var wanted []retainedTopic
	for name, kept := range g.retainedTopics(r, c.Filters, q.After) {
		switch {
		case !readable.Has(name):
		case kept.Seq < q.Cursor.Next || group.Expired(kept.Expires, now):
		case kept.Seq > q.Last:
			page.Newer = true
		default:
			wanted = append(wanted, retainedTopic{name, kept.Seq})
		}
	}
	if !q.ByTopic {
		slices.SortFunc(wanted, func(a, b retainedTopic) int { return cmp.Compare(a.seq, b.seq) })
	}
	page.Blocks = g.loadRetained(r, wanted)
	if n := len(page.Blocks); n > 0 && n < len(wanted) {
		page.More = q
		if q.ByTopic {
			q.After = wanted[n-1].name
		} else {
			q.Cursor.Next = wanted[n-1].seq + 1
		}
	}
	return page, nil
}

// retainedTopics yields, in order, the topics after one that have a retained message and fit the filters.
// What it yields with each is valid for that step only.
func (g storedGroup) retainedTopics(r kv.Reader, filters []string, after string) iter.Seq2[string, *proto.GroupRetained] {
	return func(yield func(string, *proto.GroupRetained) bool) {
		table := retainedIndex.Number(g.Id)
		kept := new(proto.GroupRetained)
		for _, stem := range topic.Stems(filters) {
			for key, value := range r.Scan(table.Prefix(max(stem, after)), table.Prefix(stem).End()) {
				name := string(key[len(table) : len(key)-1])
				if name == after || (len(filters) > 0 && !topic.MatchAny(filters, name)) {
					continue
				}
				if err := proto.Unmarshal(value, kept); err != nil {
					r.Fail(fault.Damaged.Errorf("the record %q is damaged: %w", key, err))
					return
				}
				if !yield(name, kept) {
					return
				}
			}
		}
	}
}

// loadRetained returns the messages of as many of the first topics as make a page.
func (g storedGroup) loadRetained(r kv.Reader, topics []retainedTopic) (page []*proto.GroupBlock) {
	table := retainedBlocks.Number(g.Id)
	size := 0
	for _, t := range topics {
		b := kv.Load[proto.GroupBlock](r, table.Text(t.name))
		if b == nil {
			continue // only a faulty site sends a description alone, and that must not stop a hub
		}
		page = append(page, b)
		size += proto.Size(b)
		if size >= retainedPageBytes {
			break
		}
	}
	return page
}
