exec > >(tee log)
echo begun
python3 worker.py a | gzip | tee archive.gz | gzip -d | sort
echo finished
exit 3
