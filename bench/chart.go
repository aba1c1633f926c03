//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

// The chart's layout, in pixels.
const (
	chartWidth = 860
	chartTop   = 64
	rowHeight  = 22
	leftX      = 330 // where the scale begins
	decade     = 66
	evenX      = leftX - leastPower*decade // where the ratio is 1
)

// The ends of the scale, as powers of ten. They leave room for the worst loss and the best win.
const (
	leastPower = -3
	mostPower  = 4
)

var peers = []string{"etcd", "Redis", "JetStream", "JetStream's fast batch", "Mosquitto", "NATS", "asynq", "River", "xargs"}

// advantage turns a ratio so that more is better.
func (c comparison) advantage(ratio float64) float64 {
	if c.metric == rate {
		return ratio
	}
	return 1 / ratio
}

// chart draws how many times better than each peer Baton is, on a logarithmic scale.
func chart(all []comparison) []byte {
	rows := slices.DeleteFunc(slices.Clone(all), func(c comparison) bool { return c.subject != "Baton" || !slices.Contains(peers, c.peer) })
	x := func(advantage float64) float64 {
		return evenX + decade*min(max(math.Log10(advantage), leastPower), mostPower)
	}
	bottom := chartTop + rowHeight*len(rows)
	var svg bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#222">`, chartWidth, bottom+12)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="12" y="22" font-size="15" font-weight="bold">How many times better Baton is</text>`)
	draw(`<text x="12" y="40" fill="#555">Bars are medians, and lines the range over the rounds. Diamonds are targets. Left of 1, Baton loses.</text>`)
	for power := leastPower; power <= mostPower; power++ {
		tick := math.Pow10(power)
		draw(`<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle" fill="#555">%s</text>`, x(tick), chartTop, bottom, chartTop-5, number(tick))
	}
	for i, c := range rows {
		y, score, colour := chartTop+rowHeight*i+rowHeight/2, c.score(), "#3b82c4"
		median, one, other := c.advantage(score.median), x(c.advantage(score.least)), x(c.advantage(score.most))
		if median < 1 {
			colour = "#d9772b"
		}
		label := c.work + map[metric]string{p50: ", latency", p99: ", p99 wait"}[c.metric] + ", against " + c.peer
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, leftX-8, y+4, html.EscapeString(label))
		draw(`<path d="M%d %dH%.1f" stroke="%s" stroke-width="14"/><path d="M%.1f %[2]dH%.1[6]f" stroke="#222"/>`, evenX, y, x(median), colour, one, other)
		right := max(one, other, evenX)
		if c.target != 0 {
			target := x(c.advantage(c.target))
			draw(`<path d="M%.1f %dl5 5-5 5-5-5z" fill="#fff" stroke="#222"/>`, target, y-5)
			right = max(right, target)
		}
		draw(`<text x="%.1f" y="%d">%s ×</text>`, right+9, y+4, number(median))
	}
	draw(`</svg>`)
	return svg.Bytes()
}
