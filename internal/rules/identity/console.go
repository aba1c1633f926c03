package identity

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var consoles = kv.Table("identity/console") // admin, console's name → the key of its latest token

// ConsoleName returns the identity that an admin's links enrol. Each screen has its own.
func ConsoleName(admin, screen string) string {
	return strings.TrimSuffix(admin+"/console/"+screen, "/")
}

// CreateConsoleToken records the token of a console link, in place of the last one for that console.
// So however many links are made, a console is one identity and one token.
func CreateConsoleToken(tx kv.Txn, stamp int64, admin string, v *proto.Voucher) error {
	if v.Role != proto.Role_ROLE_ADMIN || !strings.HasPrefix(v.Name+"/", ConsoleName(admin, "")+"/") {
		return fault.Invalid.Errorf("a console of %s must be an admin named %s", admin, ConsoleName(admin, ""))
	}
	if err := CreateToken(tx, stamp, v); err != nil {
		return err
	}
	key := consoles.Text(admin).Text(v.Name)
	if last := tx.Get(key); last != nil {
		tx.Delete(vouchers.Bytes(last))
	}
	tx.Set(key, v.TokenKey)
	return nil
}

// revokeConsoles shuts out the browsers of an admin that has been revoked, and voids its links.
func revokeConsoles(tx kv.Txn, admin string) {
	table := consoles.Text(admin)
	var names []string
	for key := range tx.Scan(table, table.End()) {
		names = append(names, string(key[len(table):len(key)-1]))
	}
	for _, name := range names {
		tx.Delete(vouchers.Bytes(tx.Get(table.Text(name))))
		tx.Delete(table.Text(name))
		if id := Find(tx, name); id != nil && !isGone(id) {
			revoke(id)
			Change(tx, id)
		}
	}
}

// WithdrawToken makes a token useless, unless it has been used.
func WithdrawToken(tx kv.Txn, tokenKey []byte) error {
	if v := kv.Load[proto.Voucher](tx, vouchers.Bytes(tokenKey)); v.GetUsedBy() != nil {
		return fault.Conflict.Errorf("the token for %s has been used; revoke that identity instead", v.Name)
	}
	tx.Delete(vouchers.Bytes(tokenKey))
	return nil
}

// maxTokenScan bounds the work of listing tokens, most of which may be spent.
const maxTokenScan = 20_000

// OpenTokens returns up to limit tokens that could be used at a time, for names that start with prefix.
func OpenTokens(r kv.Reader, now int64, prefix string, limit int) (open []*proto.Voucher, more bool) {
	seen := 0
	for key := range r.Scan(vouchers, vouchers.End()) {
		if seen++; seen > maxTokenScan {
			return open, true
		}
		v := kv.Load[proto.Voucher](r, key)
		if v == nil || v.UsedBy != nil || now > v.Expires || !strings.HasPrefix(v.Name, prefix) || Find(r, v.Name).GetRevision() != v.Replaces {
			continue
		}
		if len(open) == limit {
			return open, true
		}
		v.TokenKey = append([]byte{}, key[len(vouchers):]...)
		open = append(open, v)
	}
	return open, false
}

// WithPrefix returns up to limit identities whose names start with prefix, by name.
func WithPrefix(r kv.Reader, prefix string, limit int) (list []*proto.Identity, more bool) {
	from := identities.Prefix(prefix)
	for id := range kv.Records[proto.Identity](r, from, from.End()) {
		if len(list) == limit {
			return list, true
		}
		list = append(list, id)
	}
	return list, false
}
