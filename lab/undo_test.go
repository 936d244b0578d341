package lab

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// withEarlyClass returns a cluster whose default StorageClass, gp2, binds at once. Its fix makes gp2-wait.
func withEarlyClass(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	c.create(t, defaultClass("gp2", "Immediate"))
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Cleanup(func() { cleanUp(t, "kubectl delete storageclass --ignore-not-found gp2-wait io2-wait") })
	return c
}

func defaultClass(name, mode string) string {
	return fmt.Sprintf(
		`{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "ebs.csi.aws.com", "volumeBindingMode": %q,
		"metadata": {"name": %q, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}`,
		mode,
		name,
	)
}

// expectClasses takes their names, with a star after that of a default.
func expectClasses(t *testing.T, want string) {
	t.Helper()
	got := sh(t, "", `kubectl get storageclasses -o json |
		jq -j '[.items[].metadata | .name + (if .annotations["storageclass.kubernetes.io/is-default-class"] == "true" then "*" else "" end)] | join(" ")'`)
	if got != want {
		t.Errorf("the classes are %q, want %q", got, want)
	}
}

func TestUndoOfAStorageClass(t *testing.T) {
	mend := append(applyNow[:len(applyNow):len(applyNow)], "--only", "volume-binds-early")
	mended := func(t *testing.T) *cluster {
		t.Helper()
		c := withEarlyClass(t)
		kubeseam(t, mend...).expect(t, 0, "mended: volume-binds-early")
		expectClasses(t, "gp2 gp2-wait*")
		return c
	}

	t.Run("it says when it deletes", func(t *testing.T) {
		mended(t)
		kubeseam(t, "undo").expect(t, 0, "a copy of gp2 with WaitForFirstConsumer -> delete it")
		kubeseam(t, undoNow...).expect(t, 0, "done: deleted storageclass/gp2-wait")
		expectClasses(t, "gp2*")
	})
	t.Run("an edited class stays", func(t *testing.T) {
		mended(t)
		sh(t, "", `kubectl patch storageclass gp2-wait -p '{"allowVolumeExpansion": true}'`)
		kubeseam(t, undoNow...).expect(t, 2, "left alone, since storageclass/gp2-wait has been edited")
		expectClasses(t, "gp2 gp2-wait*")
	})
	t.Run("a class that a claim waits on stays", func(t *testing.T) {
		mended(t).create(t, `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
			"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`)
		kubeseam(t, undoNow...).expect(t, 2, "is in use by persistentvolumeclaim/default/data")
		expectClasses(t, "gp2 gp2-wait*")
	})
	t.Run("there is never a second default", func(t *testing.T) {
		mended(t).create(t, defaultClass("gp3", "WaitForFirstConsumer"))
		kubeseam(t, undoNow...).expect(t, 2, "storageclass/gp3 is now the default")
		expectClasses(t, "gp2 gp3*")
	})
	t.Run("a default that was moved on stays where it is", func(t *testing.T) {
		mended(t).create(t, defaultClass("gp3", "WaitForFirstConsumer"))
		sh(t, "", "kubectl annotate --overwrite storageclass gp2-wait storageclass.kubernetes.io/is-default-class=false")
		kubeseam(t, undoNow...).expect(t, 2, "left alone")
		expectClasses(t, "gp2 gp2-wait gp3*")
	})
	t.Run("it walks back through the runs", func(t *testing.T) {
		mended(t).create(t, defaultClass("io2", "Immediate"))
		kubeseam(t, mend...).expect(t, 0, "mended: volume-binds-early")
		kubeseam(t, undoNow...).expect(t, 0, "deleted storageclass/io2-wait", "The next undo takes it back")
		expectClasses(t, "gp2 gp2-wait* io2*")
		sh(t, "", "kubectl delete storageclass io2")
		kubeseam(t, undoNow...).expect(t, 0, "deleted storageclass/gp2-wait")
		kubeseam(t, undoNow...).expect(t, 0, "Nothing is left to restore")
		expectClasses(t, "gp2*")
	})
	t.Run("a journal that was never written is not offered", func(t *testing.T) {
		withEarlyClass(t)
		// The lock takes no room, so the folder is full only for the journal.
		full := `mount -t tmpfs -o size=4k none "$XDG_STATE_HOME" && head -c 4096 /dev/zero > "$XDG_STATE_HOME/filler" && `
		said := sh(t, "", "unshare --mount sh -c '"+full+"kubeseam "+strings.Join(mend, " ")+"; echo exit $?' 2>&1")
		outcome{stdout: said}.expect(t, 0, "no space left", "Nothing was changed", "exit 2").expectNo(t, "kubeseam undo")
		expectClasses(t, "gp2*")
	})
}

// EC2 leaves the snapshots out of a version that is made from a source version, and $Latest can lag behind the new one.
func TestANewTemplateVersionKeepsItsSnapshots(t *testing.T) {
	const mapping = "LaunchTemplateData.BlockDeviceMapping.1.Ebs.SnapshotId"
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	template := c.addEmptyGroup("next", "1", bootstrap(guessedDNS))
	sh(t, "", `aws ec2 create-launch-template-version --launch-template-id `+template+` --launch-template-data "$(
			aws ec2 describe-launch-template-versions --launch-template-id `+template+` --query 'LaunchTemplateVersions[0].LaunchTemplateData' |
			jq '.BlockDeviceMappings = [{DeviceName: "/dev/xvdb", Ebs: {SnapshotId: "snap-0123", VolumeSize: 20}}]')"
		aws autoscaling update-auto-scaling-group --auto-scaling-group-name next --launch-template LaunchTemplateId=`+template+`,Version=2`)

	var made atomic.Int32
	var lags atomic.Bool
	variable := awsProxy(t, func(_ http.ResponseWriter, _ *http.Request, body []byte) bool {
		switch form, _ := url.ParseQuery(string(body)); {
		case form.Get("Action") == "CreateLaunchTemplateVersion":
			made.Add(1)
			lags.Store(true)
			if form.Get(mapping) != "snap-0123" {
				t.Errorf("the new version has the snapshot %q", form.Get(mapping))
			}
		case form.Get("Action") == "UpdateAutoScalingGroup":
			lags.Store(false)
		case lags.Load() && form.Get("LaunchTemplateVersion.1") == "$Latest":
			t.Error("the number is taken from $Latest, though the reply had it")
		}
		return false
	})
	commands := kubeseam(t, "fix", "--only", dnsCheck).expect(t, 0).printedCommands()
	kubeseam(
		t,
		append([]string{variable, "XDG_STATE_HOME=" + t.TempDir()},
			append(applyNow[:len(applyNow):len(applyNow)], "--only", dnsCheck)...)...).expect(t, 0, "mended")
	sh(t, "", "export "+variable+"\n"+strings.Join(commands, "\n"))
	chosen := sh(t, "",
		"aws autoscaling describe-auto-scaling-groups --query 'AutoScalingGroups[0].LaunchTemplate.Version' --output text")
	if made.Load() != 2 || chosen != "4\n" {
		t.Errorf("%d versions were made, and the group has version %s", made.Load(), chosen)
	}
}
