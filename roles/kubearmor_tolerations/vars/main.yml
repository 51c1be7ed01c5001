---
_kubearmor_tolerations_source:
  api_version: operator.kubearmor.com/v1
  kind: KubeArmorConfig
  fallback_path: spec.globalTolerations
  timeout: "{{ kubearmor_tolerations_operator_timeout }}"
  settle_time: "{{ kubearmor_tolerations_settle_time | inplace.infra.survey('int') }}"
  allow_other_changes: "{{ kubearmor_tolerations_allow_other_changes }}"
  allow_loss_at_restart: "{{ kubearmor_tolerations_allow_loss_at_restart }}"
  optional: true

_kubearmor_tolerations_components:
  - name: kubearmor-controller
    tolerations: "{{ kubearmor_tolerations_controller }}"
    source: "{{ _kubearmor_tolerations_source | combine({'path': 'spec.kubearmorControllerImage.tolerations'}) }}"
  - name: kubearmor-relay
    tolerations: "{{ kubearmor_tolerations_relay }}"
    source: "{{ _kubearmor_tolerations_source | combine({'path': 'spec.kubearmorRelayImage.tolerations'}) }}"
  # The operator makes a new DaemonSet from the init image's list, and updates one from the main image's.
  - kind: DaemonSet
    label_selectors: kubearmor-app=kubearmor
    tolerations: "{{ kubearmor_tolerations_agent }}"
    source: >-
      {{ _kubearmor_tolerations_source
         | combine({'path': ['spec.kubearmorImage.tolerations', 'spec.kubearmorInitImage.tolerations']}) }}

# Older ansible-core turns a templated null into empty text.
_kubearmor_tolerations_named: "{{ _kubearmor_tolerations_components | rejectattr('tolerations', 'in', [none, '']) | list }}"

# In the order of the components.
_kubearmor_tolerations_selectors:
  - labels: "{{ kubearmor_tolerations_controller_node_selector | inplace.infra.survey('dict', default={}) }}"
    path: spec.kubearmorControllerImage.nodeSelector
  - labels: "{{ kubearmor_tolerations_relay_node_selector | inplace.infra.survey('dict', default={}) }}"
    path: spec.kubearmorRelayImage.nodeSelector
  - labels: "{{ kubearmor_tolerations_agent_node_selector | inplace.infra.survey('dict', default={}) }}"
    path: spec.kubearmorImage.nodeSelector

_kubearmor_tolerations_has_selectors: "{{ _kubearmor_tolerations_selectors | selectattr('labels') | list | length > 0 }}"

_kubearmor_tolerations_with_selectors: >-
  {%- set entries = [] -%}
  {%- set removes = kubearmor_tolerations_state | trim | lower == 'absent' -%}
  {%- for component, selector in _kubearmor_tolerations_components | zip(_kubearmor_tolerations_selectors) -%}
  {%-   set has_tolerations = component.tolerations not in [none, ''] -%}
  {%-   if selector.labels -%}
  {%-     set _ = entries.append(component | combine(
            {} if has_tolerations else {'tolerations': none, 'state': 'present'},
            {'remove_node_selector': selector.labels | list} if removes else {'node_selector': selector.labels},
            {'source': component.source | combine({'node_selector_path': selector.path})})) -%}
  {%-   elif has_tolerations -%}
  {%-     set _ = entries.append(component) -%}
  {%-   endif -%}
  {%- endfor -%}
  {{ entries }}
