package identity

import (
	"math"
	"time"

	"github.com/baton/baton/internal/base/kv"
)

// voucherMemory is how long a token is remembered after it has expired or been used, to explain a refusal or answer a repeat.
const voucherMemory = int64(7 * 24 * time.Hour)

var vouchersByEnd = kv.Table("identity/e") // when it expired or was used, token key → token key

// retire has a voucher forgotten some time after end. It forgets a few others, so that they go faster than they come.
func retire(tx kv.Txn, stamp, end int64, tokenKey []byte) {
	left := 4
	horizon := uint64(max(stamp-voucherMemory, 0))
	for key, old := range tx.Scan(vouchersByEnd, vouchersByEnd.Number(horizon)) {
		tx.Delete(vouchers.Bytes(old))
		tx.Delete(key)
		left--
		if left == 0 {
			break
		}
	}
	if end != math.MaxInt64 {
		tx.Set(vouchersByEnd.Number(uint64(end)).Bytes(tokenKey), tokenKey)
	}
}

// retireUsed is retire for a token that has just been spent.
func retireUsed(tx kv.Txn, stamp, expires int64, tokenKey []byte) {
	tx.Delete(vouchersByEnd.Number(uint64(expires)).Bytes(tokenKey))
	retire(tx, stamp, stamp, tokenKey)
}
