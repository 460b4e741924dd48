# The options, block parameters and KPIs that the manual of release cc89ffa shows. Never remove one.
commands:
  demo: -o --json
  doctor: --radio --rate --freq --device --driver --gain --lo-offset --json
  grc: --list --compile
  detect: --rate --freq --format --fft-size --dc-offset --start-time --kpi --kpi-column --station --gain --site
    --model --provider --store --store-key --window --hop --sensor --events --json --annotate
  monitor: --repeat --rate --freq --format --fft-size --dc-offset --start-time --kpi --kpi-column --station --device
    --driver --gain --lo-offset --kpi-source --duration --site --model --provider --store --store-key --window --hop
    --sensor --events --json --address --preamble --calibration --keeps-phase --log --log-keep --metrics -c
  site: -o --rate --freq --format --fft-size --dc-offset --start-time --kpi --kpi-column --station --device --driver
    --gain --lo-offset --kpi-source --duration --json
  kpi: --source --address --kpi-source --station --kpi-column --interval --duration --echo --json
  simulate: -o --channel --jammer --level --duration --rate --freq --format --seed --json
  record: -o --schedule --label --skip-unlisted --rename --sensor --site --window --hop --keep-benign --quota --repeat
    --rate --freq --format --fft-size --dc-offset --start-time --kpi --kpi-column --station --device --driver --gain
    --lo-offset --kpi-source --duration --json
  dataset simulate: --windows --seed --preset --window -o --append --json
  dataset import: --schedule --label --skip-unlisted --rename --sensor --site --window --hop --keep-benign --rate
    --freq --format --fft-size --kpi --kpi-column --station -o --append --json
  dataset info: --verify --json
  train: -o --arch --fusion --from --no-transmitter --seed --device --resume --epochs --batch-size --learning-rate
    --held-out --rehearse --image-size --no-pretrained --json
  evaluate: --model --provider --site --by --csv --plot --all --held-out-of --straddling --json
  fleet init: --dir --address
  fleet add-node: --dir -o
  fleet server: --dir --listen
  fleet node: --store --data --no-transmitter --nice --threads
  fleet train: --dir --rounds --strategy --from --from-scratch --arch --image-size --no-pretrained --epochs
    --batch-size --learning-rate --proximal-mu --rehearse --full-precision --seed --quorum --round-timeout --wait
    --json --restart
  fleet push: --dir --wait --json
  fleet status: --dir --json
  fleet rollback: --dir --to --wait --json
  fleet pin: --dir
  fleet unpin: --dir
  fleet revoke: --dir
  fleet local: -o --nodes --classes-per-node --in-process --no-transmitter --rounds --strategy --from --from-scratch
    --arch --image-size --no-pretrained --epochs --batch-size --learning-rate --proximal-mu --rehearse
    --full-precision --seed --quorum --round-timeout --wait --json
  csi record: -o --position --count --duration --address --preamble --spacing --rate --freq --format --device --driver
    --gain --lo-offset --json
  csi calibrate: -o --tracks --splitter --bearing --json
  csi locate: --calibration --keeps-phase --tracks --json
  csi train: -o --calibration --keeps-phase --tracks --method --components --false-alarms --motion --validation --json
  csi detect: --model --calibration --keeps-phase --tracks --json
  report: -o --schedule --recording --rate --freq --format --kpi --kpi-column --station --start-time --json
  bench: --rate --duration --hop --kpi-rate --model --provider --no-training --json
blocks:
  csi_calibration: calibration antennas subcarriers recalibrate bearing_deg keeps_phase
  csi_estimator: samp_rate center_freq gain_db channels address spacing_m antenna_positions preamble subcarriers live
  csi_pdu_source: address center_freq samp_rate
  csi_recorder: path antennas subcarriers position count
  csi_source: path antennas subcarriers tracks rate
  event_tracker: path release_s confirm_s change_s confirm_count among release_count
  fedjam_classifier: model site output store store_key sensor provider
  gmm_spoof_detector: model antennas subcarriers output sensor trust traces keeps_phase
  iq_capture: folder samp_rate center_freq channels before_s after_s quota_mb delay_s gain_db dc_offset_hz
  jamming_display: span_s kpis
  kpi_source: source address station interval_s timeout_s
  kpi_tagger: path columns station max_wait_s
  recording_source: path samp_rate sample_format center_freq channels paced repeat duration_s start_time
  room_source: spoofer offset_m rate paced count
  scene_source: samp_rate center_freq channel jammer level_db seed paced duration_s
  spoofing_display: model span
  waterfall: samp_rate fft_size center_freq gain_db dc_offset_hz override_tags full_scale live
  window_recorder: path label schedule unlisted sensor site quota_gb keep_benign
  window_synchronizer: window_s hop_s kpi_steps pooling kpi_hold_s
only_in_companion:
  gmm_spoof_detector: trust
only_in_python:
  event_tracker: on_event
  fedjam_classifier: on_verdict
  gmm_spoof_detector: on_verdict
kpis: link_up rssi_dbm noise_dbm snr_db rsrp_dbm rsrq_db cqi dl_mcs dl_bler ul_snr_db ul_mcs ul_bler ul_buffer_bytes
  tx_bitrate_mbps rx_bitrate_mbps tx_packets_per_s tx_retries_per_s tx_failed_per_s tx_bytes_per_s rx_packets_per_s
  rx_dropped_per_s rx_bytes_per_s channel_busy channel_rx channel_tx rtt_ms jitter_ms packet_loss channel_hz
