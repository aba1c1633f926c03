// Package metrics shows a node's figures to Prometheus. Most are read when it asks, so they cost nothing until then.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/baton/baton/internal/base/version"
)

const (
	prefix     = "baton_"
	maxScrapes = 4
)

// Registry is one node's metrics, and the handler that shows them.
type Registry struct {
	http.Handler
	all *prometheus.Registry
}

// New returns a registry that has the figures of the process and of Go's runtime.
func New() *Registry {
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r := &Registry{promhttp.HandlerFor(all, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}), all}
	r.Add(func(report Report) {
		report.Gauge("build_info", "The build that is running.", 1, "version", version.String())
	})
	return r
}

// Add has read called for each scrape.
func (r *Registry) Add(read func(Report)) { r.all.MustRegister(reader(read)) }

// Durations adds a histogram that reaches from 0.1 ms to 6.5 s, and returns the function that feeds it.
func (r *Registry) Durations(name, help string) func(time.Duration) {
	h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0001, 2, 17)})
	r.all.MustRegister(h)
	return func(d time.Duration) { h.Observe(d.Seconds()) }
}

// reader describes nothing, so the registry does not call it before the first scrape.
type reader func(Report)

func (reader) Describe(chan<- *prometheus.Desc) {}

func (read reader) Collect(to chan<- prometheus.Metric) { read(Report{to}) }

// Report takes the figures of one scrape. Labels come as a name and then its value, which is from a fixed set.
type Report struct{ to chan<- prometheus.Metric }

// Gauge reports a figure that can fall.
func (r Report) Gauge(name, help string, value int, labels ...string) {
	r.add(prometheus.GaugeValue, name, help, float64(value), labels)
}

// Flag reports 1 or 0.
func (r Report) Flag(name, help string, on bool, labels ...string) {
	value := 0
	if on {
		value = 1
	}
	r.Gauge(name, help, value, labels...)
}

// Counter reports a figure that only rises while the process runs.
func (r Report) Counter(name, help string, value uint64, labels ...string) {
	r.add(prometheus.CounterValue, name, help, float64(value), labels)
}

// Fail makes the scrape fail.
func (r Report) Fail(err error) {
	r.to <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
}

func (r Report) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	r.to <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
}
