package lab

import (
	"context"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// An idleRuntime is a container runtime that runs nothing, and answers enough for a kubelet to go Ready.
type idleRuntime struct {
	cri.UnimplementedRuntimeServiceServer
	cri.UnimplementedImageServiceServer
}

func serveRuntime(t testing.TB, socket string) {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "unix", socket))(t)
	server := grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, idleRuntime{})
	cri.RegisterImageServiceServer(server, idleRuntime{})
	go server.Serve(listener) //nolint:errcheck // It ends when it is stopped.
	t.Cleanup(server.Stop)
}

func (idleRuntime) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{Version: "0.1.0", RuntimeName: "idle", RuntimeVersion: "1.0.0", RuntimeApiVersion: "v1"}, nil
}

func (idleRuntime) Status(context.Context, *cri.StatusRequest) (*cri.StatusResponse, error) {
	conditions := []*cri.RuntimeCondition{{Type: cri.RuntimeReady, Status: true}, {Type: cri.NetworkReady, Status: true}}
	return &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: conditions}}, nil
}

func (idleRuntime) ListPodSandbox(context.Context, *cri.ListPodSandboxRequest) (*cri.ListPodSandboxResponse, error) {
	return &cri.ListPodSandboxResponse{}, nil
}

func (idleRuntime) ListContainers(context.Context, *cri.ListContainersRequest) (*cri.ListContainersResponse, error) {
	return &cri.ListContainersResponse{}, nil
}

func (idleRuntime) ListContainerStats(context.Context, *cri.ListContainerStatsRequest) (*cri.ListContainerStatsResponse, error) {
	return &cri.ListContainerStatsResponse{}, nil
}

func (idleRuntime) ListImages(context.Context, *cri.ListImagesRequest) (*cri.ListImagesResponse, error) {
	return &cri.ListImagesResponse{}, nil
}

func (idleRuntime) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	usage := []*cri.FilesystemUsage{
		{
			Timestamp: time.Now().
				UnixNano(),
			FsId:       &cri.FilesystemIdentifier{Mountpoint: "/var/lib"},
			UsedBytes:  &cri.UInt64Value{},
			InodesUsed: &cri.UInt64Value{},
		},
	}
	return &cri.ImageFsInfoResponse{ImageFilesystems: usage, ContainerFilesystems: usage}, nil
}
