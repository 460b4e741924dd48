id: phyguard_scanner
label: Scanner
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: radio, label: Radio Block ID, dtype: string, default: uhd_usrp_source_0}
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: channels, label: Channels, dtype: raw, default: '[2412e6, 2437e6, 2462e6]'}
- {id: visit_s, label: Visit (s), dtype: real, default: '0.05'}
- {id: settle_s, label: Settling (s), dtype: real, default: '0.002', hide: part}
- {id: lo_offset_hz, label: LO Offset, dtype: real, default: '0'}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex}
- {domain: message, id: verdicts, optional: true}

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ 32e3 <= samp_rate <= 250e6 }
- ${ 0.04 <= visit_s <= 3600 }
- ${ 0 <= settle_s <= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.scanner(radio=lambda: getattr(self, ${radio}), samp_rate=${samp_rate}, channels=${channels},
        visit_s=${visit_s}, settle_s=${settle_s}, lo_offset_hz=${lo_offset_hz}, on_error=${on_error})

documentation: |-
  Steps one radio through several channels. Put it between the radio and the Waterfall.

  Input: the radio's samples, live.
  Input verdicts: the classifier's. A suspicious channel is then revisited sooner.
  Output: the samples of each visit, tagged with their time and frequency. Those taken during a retune are dropped.

  Radio Block ID: the ID of the USRP, Soapy, osmocom or Scene Source that the Scanner retunes.
  Sample Rate: the radio's, which is also the width of each channel.
  Channels: a list of centre frequencies, or a band in quotes, such as "2400M:2483.5M".
  Visit: how long it listens to a channel at a time.
  Settling: the extra time that is discarded after each retune.
  LO Offset: a USRP's, as in its tune request. The Waterfall learns it from a tag.

file_format: 1
