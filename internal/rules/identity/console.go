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
	if err := CreateToken(tx, stamp, admin, v); err != nil {
		return err
	}
	key := consoles.Text(admin).Text(v.Name)
	if last := tx.Get(key); last != nil {
		tx.Delete(vouchers.Bytes(last))
	}
	tx.Set(key, v.TokenKey)
	return nil
}

// IsOpen reports whether the token with this key could be used at a time.
func IsOpen(r kv.Reader, now int64, tokenKey []byte) bool {
	v := kv.Load[proto.Voucher](r, vouchers.Bytes(tokenKey))
	return v != nil && isUsable(r, now, v)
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
			voidTokensOf(tx, id)
		}
	}
}
