#!/bin/bash
# Stands in for the script of Amazon Linux 2 and Ubuntu, with an AWS CLI that is too old to report the
# service range: it guesses the DNS address unless it is told. With /var/tmp/deaf it cannot be told.
set -euo pipefail
echo "bootstrap.sh $*" >>/var/tmp/calls

name='' dns=172.20.0.10 extra=''
while (($#)); do
	case $1 in
	--apiserver-endpoint) endpoint=$2 && shift ;;
	--b64-cluster-ca) ca=$2 && shift ;;
	--kubelet-extra-args) extra=$2 && shift ;;
	--dns-cluster-ip) [[ -f /var/tmp/deaf ]] || dns=$2 && shift ;;
	*) name=${name:-$1} ;;
	esac
	shift
done

mkdir -p /etc/kubernetes/{pki,kubelet} /etc/systemd/system/kubelet.service.d
base64 -d <<<"$ca" >/etc/kubernetes/pki/ca.crt
sed -i "s,MASTER_ENDPOINT,$endpoint,;s,CLUSTER_NAME,$name," /var/lib/kubelet/kubeconfig
flags=(kubeconfig=/var/lib/kubelet/kubeconfig cloud-provider=external "hostname-override=$(</var/tmp/private-dns-name)")

if [[ -x /usr/bin/snap ]]; then
	/usr/bin/snap set kubelet-eks "${flags[@]}" "cluster-dns=$dns" "args=$extra"
	exec /usr/bin/snap start kubelet-eks
fi
config=/etc/kubernetes/kubelet/kubelet-config.json
echo '{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "kubeAPIQPS": 10, "clusterDNS": ["'"$dns"'"]}' >$config
cd /etc/systemd/system
printf '[Service]\nExecStart=/usr/bin/kubelet --config %s %s\n' $config "\$KUBELET_ARGS \$KUBELET_EXTRA_ARGS" >kubelet.service
printf "[Service]\nEnvironment='KUBELET_ARGS=%s'\n" "${flags[*]/#/--}" >kubelet.service.d/10-kubelet-args.conf
printf "[Service]\nEnvironment='KUBELET_EXTRA_ARGS=%s'\n" "$extra" >kubelet.service.d/30-kubelet-extra-args.conf
/usr/bin/systemctl start kubelet
