package lab

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/model/volumes"
)

func TestVolumeStrandedInAnEmptyZone(t *testing.T) {
	c := newStatefulCluster(t)
	c.startScheduler()
	c.addAutoscaler()
	var instances []string
	for _, zone := range zones[:2] {
		instance := c.launch(1, zone)[0]
		c.addSchedulable(nodeOf(instance), true)
		instances = append(instances, *instance.InstanceId)
	}
	sh(t, "", fmt.Sprintf(`
		aws ec2 create-launch-template --launch-template-name workers --launch-template-data ImageId=ami-12c6146b,InstanceType=m5.large
		aws autoscaling create-auto-scaling-group --auto-scaling-group-name workers --min-size 0 --max-size 6 --vpc-zone-identifier %s,%s,%s \
			--launch-template LaunchTemplateName=workers,Version=1 --tags Key=%s,Value=owned Key=k8s.io/cluster-autoscaler/enabled,Value=true
		aws autoscaling attach-instances --auto-scaling-group-name workers --instance-ids %s`,
		c.subnets["private-a"], c.subnets["private-b"], c.subnets["private-c"], clusterKey, strings.Join(instances, " ")))
	pod := podAsking("db-0", "500m")
	c.mount(pod, volumeIn("data-db-0", volumes.ZoneKey, "c"))
	c.awaitBinding()
	must(c.kube.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{}))(t)
	eventually(t, "the scheduler refuses both nodes for the volume", func() bool {
		return strings.Contains(c.awaitScheduling()[pod.Name], "2 node(s) didn't match PersistentVolume's node affinity")
	})

	cause := []string{"volume-zone-stranded", region + "c", "group workers", "copies one of its nodes"}
	found := kubeseam(t, "check", "--only", "storage").expect(t, 1, cause...)
	kubeseam(t, "why", "pod/"+namespace+"/"+pod.Name).expect(t, 1, cause...)

	// The remedy is the group in one zone.
	for _, command := range found.printedCommands() {
		sh(t, "", command)
	}
	kubeseam(t, "check", "--only", "volume-zone-stranded,autoscaler-group-invisible", "--strict").expect(t, 0)
}
