# docs/install.md says how to make a release. A plain `go build` needs none of this.
version: 2
project_name: thymus

before:
  hooks:
    - tools/release/licenses.sh THIRD_PARTY_LICENSES

builds:
  - main: ./cmd/thymus
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/cli.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, NOTICE, THIRD_PARTY_LICENSES, README.md, CHANGELOG.md, docs]
    wrap_in_directory: true
    format_overrides:
      - { goos: windows, formats: [zip] }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Thymus authors
    homepage: https://{{ .ModulePath }}
    license: Apache-2.0
    section: net
    description: |-
      Jailbreak defence for LLM applications
      A proxy and check API that learns from each attack that gets through.
    dependencies: [passwd, ca-certificates]
    contents:
      - { src: deploy/debian/thymus.service, dst: /lib/systemd/system/thymus.service, file_info: { mode: 0644 } }
      - { src: deploy/debian/thymus-admin, dst: /usr/sbin/thymus-admin, file_info: { mode: 0755 } }
      - { src: deploy/debian/thymus.yaml, dst: /etc/thymus/thymus.yaml, type: config|noreplace, file_info: { mode: 0644 } }
      - { src: deploy/debian/thymus.env, dst: /etc/thymus/thymus.env, type: config|noreplace, file_info: { mode: 0600 } }
      - { src: LICENSE, dst: /usr/share/doc/thymus/copyright }
      - { src: NOTICE, dst: /usr/share/doc/thymus/NOTICE }
      - { src: THIRD_PARTY_LICENSES, dst: /usr/share/doc/thymus/THIRD_PARTY_LICENSES }
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm
      postremove: deploy/debian/postrm

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
