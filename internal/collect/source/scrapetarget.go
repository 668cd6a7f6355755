package source

import (
	"cmp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/address"
)

var (
	// ownLabels are what an application calls itself, whoever scrapes it.
	ownLabels = []prom.LabelName{"service_name", "application"}
	// exportedLabels are set behind a collector, which one scrape reads many processes from.
	exportedLabels = []prom.LabelName{"exported_job", "exported_instance", "service_instance_id"}
	// replicaLabels tell the Prometheus servers of a pair apart, in a store that both write to.
	replicaLabels = []prom.LabelName{"prometheus_replica", "replica", "__replica__"}

	identifyingLabels = slices.Concat(serviceLabels, clusterLabels, namespaceLabels, podLabels, exportedLabels, replicaLabels)
)

// scrapeTarget tells one process's series, as one job scrapes them, from all others.
type scrapeTarget struct{ place, job, instance, pod, name, exported, replica string }

func scrapeTargetOf(labels prom.LabelSet) scrapeTarget {
	target := scrapeTarget{
		place: placeOf(labels), job: string(labels[prom.JobLabel]), instance: string(labels[prom.InstanceLabel]),
		pod: string(firstLabel(labels, podLabels...)), name: string(firstLabel(labels, ownLabels...)), replica: string(firstLabel(labels, replicaLabels...)),
	}
	for _, name := range exportedLabels {
		target.exported += string(labels[name])
	}
	return target
}

// page is the same for all who scrape one process, as two jobs or two replicas often do.
func (t scrapeTarget) page() string {
	parts := []string{t.place, t.instance, t.name, t.exported}
	if !address.IsHostAndPort(t.instance) {
		// It is only a name, which other jobs may use for other processes.
		parts = append(parts, t.job, t.pod)
	}
	return strings.Join(parts, "\n")
}

func compareTargets(a, b scrapeTarget) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.page(), b.page()), cmp.Compare(a.pod, b.pod), cmp.Compare(a.replica, b.replica))
}

// agree reports whether two series may be of one process. "up" lacks the labels that the application adds.
func agree(a, b prom.LabelSet) bool {
	return !slices.ContainsFunc(identifyingLabels, func(name prom.LabelName) bool { return a[name] != "" && b[name] != "" && a[name] != b[name] })
}
